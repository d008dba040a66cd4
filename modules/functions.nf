// Keep this file small: the old parser compiles it again for each module that includes it.

// A value as JSON, quoted as one shell word. Users' text reaches a command in no other way.
def json(value) {
    "'" + groovy.json.JsonOutput.toJson(value).replace("'", '\\u0027') + "'"
}
