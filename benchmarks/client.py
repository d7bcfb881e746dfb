"""Client CPU and wall time for a study, beside agent frameworks and the bare `openai` client.

Each client, in a process of its own, holds the same conversation for each question: a chart and
seven tools, one call, one answer. The server is another process, with 200 ms of latency. Only
textflow-kit also scores each answer and stores it.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import textflow_kit as tk
from textflow_kit import prompts, strategies

LATENCY, CONCURRENCY, ROUNDS, NODES = 0.2, 64, 10, 20
SERVER = Path(__file__).parents[1] / "tests" / "loopback.py"
NO_TELEMETRY = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}

CHART = tk.parse(tk.random_chart(NODES))
TOOLS = tk.graph_tools(CHART).only(*strategies.TEXTFLOW_TOOLS)
FUNCTIONS = [tool.schema.get("function", tool.schema) for tool in TOOLS]


def opening(question):
    return prompts.with_chart(CHART.text, question, prompts.USE_TOOLS)


def run_tool(name, arguments):
    return TOOLS.result(tk.ToolCall("", name, arguments)).text


def in_threads(ask):
    def ask_all(questions):
        with ThreadPoolExecutor(CONCURRENCY) as threads:
            return list(threads.map(ask, questions))

    return ask_all


def kit(url):
    from textflow_kit.study.runner import Design
    from textflow_kit.study.store import Store

    def seven_tools(task):
        offered = tk.graph_tools(task.chart).only(*strategies.TEXTFLOW_TOOLS)
        return tk.Plan(opening(task.question), offered)

    def ask_all(questions):
        asked = [tk.Question("chart", str(n), text, str(NODES)) for n, text in enumerate(questions)]
        dataset = tk.Dataset.from_questions("timing", asked, {"chart": CHART})
        with tempfile.TemporaryDirectory() as out:
            Design(dataset, model, seven_tools).run(Path(out), CONCURRENCY, progress=False)
            return [row["response"] for row in Store(out).rows()]

    model = tk.connect("any", base_url=url)
    return ask_all


def bare(url):
    import openai

    def ask(question):
        messages = opening(question)
        while True:
            reply = client.chat.completions.create(model="any", messages=messages, tools=tools)
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                result = run_tool(call.function.name, json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    client = openai.OpenAI(base_url=url, api_key="none")
    tools = [{"type": "function", "function": function} for function in FUNCTIONS]
    return in_threads(ask)


def openai_agents(url):
    import agents
    import openai

    def wrap(function):
        async def invoke(_, arguments):
            return run_tool(function["name"], json.loads(arguments))

        described = function["name"], function["description"], function["parameters"]
        return agents.FunctionTool(*described, invoke, strict_json_schema=False)

    async def ask(question, places):
        async with places:
            return (await agents.Runner.run(agent, opening(question))).final_output

    async def ask_all(questions):
        places = asyncio.Semaphore(CONCURRENCY)
        return await asyncio.gather(*(ask(question, places) for question in questions))

    agents.set_tracing_disabled(True)
    client = openai.AsyncOpenAI(base_url=url, api_key="none")
    model = agents.OpenAIChatCompletionsModel("any", client)
    agent = agents.Agent("reader", model=model, tools=list(map(wrap, FUNCTIONS)))
    loop = asyncio.new_event_loop()
    return lambda questions: loop.run_until_complete(ask_all(questions))


def langgraph(url):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="any", base_url=url, api_key="none").bind_tools(FUNCTIONS)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tk.to_langchain(TOOLS)))
    builder.add_edge(START, "model").add_edge("tools", "model")
    graph = builder.add_conditional_edges("model", tools_condition).compile()
    return in_threads(
        lambda text: graph.invoke({"messages": opening(text)})["messages"][-1].content
    )


CLIENTS = {  # the module that each needs, and what sets it up
    "textflow-kit": ("textflow_kit", kit),
    "bare openai client": ("openai", bare),
    "openai-agents": ("agents", openai_agents),
    "LangGraph": ("langchain_openai", langgraph),
}


def measure(name, url):
    """Seconds of CPU for each question, and of wall time for all, after a round to warm up."""
    ask_all = CLIENTS[name][1](url)
    questions = ["How many nodes are there?"] * (CONCURRENCY * ROUNDS)
    ask_all(questions[:CONCURRENCY])
    cpu, wall = time.process_time(), time.perf_counter()
    answers = ask_all(questions)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    assert len(answers) == len(questions) and all(str(NODES) in each for each in answers)
    return cpu / len(questions), wall


def main():
    least = 2 * LATENCY * ROUNDS
    print(
        f"{CONCURRENCY * ROUNDS} questions, {CONCURRENCY} at once. Latency allows {least:.1f} s.\n"
    )
    print(
        "| client | CPU per question | wall time | over the latency |\n| --- | ---: | ---: | ---: |"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([sys.executable, SERVER, str(LATENCY)], **pipes) as server:
        url = server.stdout.readline().strip()
        environment = os.environ | NO_TELEMETRY | {"no_proxy": "127.0.0.1"}
        for name, (module, _) in CLIENTS.items():
            if not find_spec(module):
                print(f"| {name} | not installed | | |")
                continue
            command = [sys.executable, __file__, name, url]
            cpu, wall = json.loads(subprocess.check_output(command, env=environment))
            print(f"| {name} | {cpu * 1000:.1f} ms | {wall:.2f} s | {wall / least - 1:.0%} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        main()
