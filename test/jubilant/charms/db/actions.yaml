echo:
  description: Gives back its parameters, or ends as they say.
  params:
    text: {type: string}
    count: {type: integer}
    fail: {type: string, description: Fail with this message.}
    crash: {type: boolean}
    hold: {type: string, description: Run until this file exists.}
  additionalProperties: true
