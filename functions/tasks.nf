// Gives the tasks that Python has planned their files. bin/crosspgs/graph/ explains kinds, keys and jobs.
// The strict parser fails if a file that several others include has an include of its own.

// A channel with an item for each task of a process, such as one for each fold.
// It waits for all of `upstream`, which carries what `filesOf` gives.
def tasksOf(process, upstream) {
    upstream.toList().flatMap { made ->
        // A refusal closes every channel, which must start nothing.
        def planned = nextflow.Global.session.aborted ? [] : made.collectMany { one -> one.tasks[process] ?: [] }
        def files = planned ? made.collectMany { one -> one.files }.groupBy { entry -> entry.kind } : [:]
        planned.findResults { plan -> withFiles(plan, files) }
    }
}

// The input of a process, or null if none of the task's jobs has the file that it needs.
def withFiles(plan, files) {
    def jobs = plan.jobs.findAll { job -> !job.needs || ofKind(job.needs, job.keys, files) }
    def wanted = jobs.collectMany { job ->
        job.takes.values().collectMany { taken ->
            def kinds = taken.kinds.collect { kind -> ofKind(kind, job.keys, files) }
            taken.only_first ? kinds.find() ?: [] : kinds.flatten()
        }
    }
    // Sorted, so that -resume knows the task in whatever order its files were made.
    def staged = new TreeMap(wanted.collectEntries { entry -> [entry.id, entry] }).values()
    def described = staged.collect { entry -> entry.subMap('kind', 'keys', 'name') }
    def paths = staged.collect { entry -> entry.path }
    jobs ? [plan.title, plan['size'], json([jobs: jobs, files: described]), paths] : null
}

// The files whose keys agree with a job's own: the rule of `select` in bin/crosspgs/graph/jobs.py.
def ofKind(kind, keys, files) {
    (files[kind] ?: []).findAll { entry ->
        entry.keys.every { key, numbers -> !keys.containsKey(key) || !numbers.disjoint(keys[key]) }
    }
}

// A value as JSON, quoted as one shell word. Users' text reaches a command in no other way.
def json(value) {
    "'" + groovy.json.JsonOutput.toJson(value).replace("'", '\\u0027') + "'"
}
