from pageset.cli import main

main()
