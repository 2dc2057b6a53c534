from fairpolicy.cli import main

main()
