"""The recipe of insulator-n.pt: rendered strings, training and scoring. It is no part of the installed package."""
