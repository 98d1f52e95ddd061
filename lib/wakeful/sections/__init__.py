"""The sections of the settings, and all else that `wakeful.settings` puts together."""
