"""What is wrong with a machine's Quadlets. The services that they become are checked as any other unit is."""
