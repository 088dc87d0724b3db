from seafret.cli.main import main

main()
