"""Where pull requests live, and the git clone they are built in."""
