from panthoot.main import main

main()
