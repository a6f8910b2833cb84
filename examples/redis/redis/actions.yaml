rotate-password:
  description: Gives clients a new password, and ends the old one. Run it on the leader.
  additionalProperties: false
