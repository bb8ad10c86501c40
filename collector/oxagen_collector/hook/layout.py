"""The hook's files, relative to the home folder."""

INDEX = "index.sqlite"
LAUNCHER = "oxagen-hook.sh"
FAILURE = "hook-failure.txt"
SERVINGS = "servings.log"
RUNS = "runs"
AMNESIA = "amnesia"
SOCKET = "collector.sock"
