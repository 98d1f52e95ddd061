"""Every API method and console view, on a small installation and on one ten times as large."""
