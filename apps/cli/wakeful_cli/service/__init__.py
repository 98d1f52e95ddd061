"""`wakeful service`: has systemd or launchd keep `wakeful up` running."""
