"""The `panthoot` command. Each command imports its part only when it runs, so `--help` is quick."""
