// Finding and staging files.
// The strict parser fails if a file that several others include has an include of its own.

// For each task of a process: the `tasks` that it has planned, and the `files` that it has written or named.
// bin/crosspgs/task.py lists them. Each file has a `kind`, `keys`, a `path` to stage and an `id` to sort by.
def filesOf(outputs) {
    outputs.map { folder ->
        def made = new groovy.json.JsonSlurperClassic().parseText(folder.resolve('made.json').getText('UTF-8'))
        def written = made.files.collect { entry -> entry + [path: folder.resolve(entry.path)] }
        def given = made.named.collectMany { entry ->
            matches(entry.name, entry.folder ? file(entry.folder, glob: false) : null).indexed().collect { part, path ->
                entry + [keys: entry.keys + [part: [part]], path: stageable(path), original: path]
            }
        }
        def files = (written + given).collect { entry ->
            entry + [id: "${entry.kind} ${entry.keys} ${entry.path}".toString()]
        }
        [tasks: made.tasks, files: files]
    }
}

// The file or folder of this name, or else the files that it matches, with chr2 before chr10.
// A name that stood in a file has that file's `folder` to start from, and can mean no folder.
def matches(name, folder, globs = true) {
    def literal = inFull(name, folder)
    if (literal.isFile() || (!folder && literal.isDirectory())) {
        return [literal]
    }
    def paths = globs ? files(folder ? literal.toUriString() : withHome(name)).findAll { path -> path.isFile() } : []
    paths.toSorted { path -> path.toUriString().replaceAll('[0-9]+') { digits -> digits.padLeft(20, '0') } }
}

// An object store takes ../ for part of a name, so it is resolved here.
def inFull(name, folder) {
    def text = withHome(name)
    def relative = !text.startsWith('/') && !text.contains('://')
    folder && relative ? folder.resolve(text).normalize() : file(text, glob: false)
}

// The shell leaves a quoted ~ as it is.
def withHome(name) {
    name.toString().replaceFirst('^~(?=/)') { _tilde -> env('HOME') }
}

// Nextflow's launch scripts leave some characters of a path for the shell to interpret, so such
// a file is staged from a hard link, or a copy, under a plain path.
def stageable(path) {
    def unsafe = '[$*?\\[\\]{}#,\\p{Cntrl}]|["\'`\\\\]'
    if (path.scheme != 'file' && path.toUriString() =~ '[$\\p{Cntrl}"\'`\\\\]') {
        error("${path.toUriString()}: a remote file's name may hold no quote, backslash or dollar sign. Rename it.")
    }
    if (path.scheme != 'file' || !("${path.toRealPath()}${path.name}" =~ unsafe)) {
        return path
    }
    def version = "${path.toRealPath()} ${path.size()} ${path.lastModified()}".md5()
    def plain = workflow.workDir.resolve("inputs/${version}/${path.name.replaceAll(unsafe, '_')}")
    if (!plain.exists()) {
        def partial = plain.resolveSibling("${java.util.UUID.randomUUID()}")
        plain.parent.mkdirs()
        try {
            path.toRealPath().mklink(partial, hard: true)
        }
        catch (_otherDisk) {
            path.toRealPath().copyTo(partial)
        }
        partial.moveTo(plain)
    }
    plain
}
