"""The conversation that `wakeful chat` holds on a terminal."""
