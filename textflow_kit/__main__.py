from textflow_kit.cli import main

main()
