options:
  title: {type: string, default: untitled, description: Given by the page action.}
  login: {type: secret, description: The charm follows its changes.}
