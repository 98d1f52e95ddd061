"""The larger sections of the settings, which `wakeful.settings` puts together."""
