page:
  description: Gives the resource's text, and the title.
