"""How well predicted risks agree with the follow-up."""
