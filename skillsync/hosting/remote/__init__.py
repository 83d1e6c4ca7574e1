"""What the command line may ask of a team server that it uses as its registry."""
