"""The cameras: who they are, how they are doing, and the channel to each."""
