from memrepo_cli.main import main

main()
