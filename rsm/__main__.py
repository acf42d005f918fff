from rsm.cli import main

main()
