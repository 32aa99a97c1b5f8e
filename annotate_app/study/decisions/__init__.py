"""The owner's decisions on disputed ratings and on checklist items."""
