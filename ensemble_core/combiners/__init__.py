"""How members' predictions become the ensemble's: the stored forms, and how each is fitted."""
