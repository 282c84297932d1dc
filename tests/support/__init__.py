"""What the tests share: samples, stand-ins, and the real programs that they talk to."""
