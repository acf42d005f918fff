"""From a command in words to the thing that it means."""
