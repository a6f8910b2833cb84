options:
  title: {type: string, default: untitled, description: Given by the page action.}
