"""`wakeful demo`: a repair from start to finish, on the real services, with a scripted model."""
