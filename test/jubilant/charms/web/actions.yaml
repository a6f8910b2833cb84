page:
  description: Gives the resource's text, and the title.
whoami:
  description: Gives a secret's content.
  params:
    secret-id: {type: string}
