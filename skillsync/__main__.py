from skillsync.cli.main import main

main()
