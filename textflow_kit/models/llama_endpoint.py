"""The local server as an endpoint, steered for a model that is too small to steer itself."""

from typing import Any

from textflow_kit.models.endpoint import Endpoint
from textflow_kit.models.model import Request

NO_CALL = r"root ::= [^<\[{ \n] [^\x00]*"  # a grammar: any text that does not open a call


class SteeredEndpoint(Endpoint):
    """Follows `Request.tool_choice`, for the ChatML template."""

    def body(self, request: Request) -> dict[str, Any]:
        if request.tool_choice == "none":
            # Left in the prompt, tools draw a call whatever the question.
            request = Request(request.messages)
        body = super().body(request)
        if not request.tools:
            if request.messages[-1]["role"] == "tool":
                body["grammar"] = NO_CALL
            return body
        # Given the chance, the model lists calls until it is cut off.
        body.setdefault("parallel_tool_calls", False)
        if request.tool_choice == "required":
            # llama.cpp's own grammar would let the model talk first.
            body["messages"] = [*body["messages"], {"role": "assistant", "content": "<tool_call>"}]
            body["tool_choice"] = "required"
        return body
