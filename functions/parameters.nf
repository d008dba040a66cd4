// Reads the parameters that Nextflow itself acts on. bin/crosspgs/configuration/ checks all the others.

def parameterGroups() {
    new groovy.json.JsonSlurper().parseText(projectDir.resolve('nextflow_schema.json').text)['$defs']
}

// Each parameter's rule, by name.
def parameterRules() {
    parameterGroups().values().collectEntries { group -> group.properties }
}

// The checked values of the `platform`'s parameters and --outdir, and the text of the others as it was `typed`.
// Where a run takes place, and where its results go, must change no task.
def readParameters(given, strayWords) {
    def rules = parameterRules()
    def config = nextflow.Global.session.config
    // A site's config sets parameters of its own, and those of other pipelines.
    def typed = config.process.ext?.typed != null ? config.process.ext.typed : given.keySet()
    (typed - rules.keySet()).each { name -> refuseUnknown(name, rules.keySet()) }
    (given.keySet() - rules.keySet()).each { name ->
        rules.keySet().closest(name).take(1).each { near ->
            log.warn("Your config sets params.${name}, which crosspgs ignores. Did you mean params.${near}?")
        }
    }
    if (strayWords) {
        error(
            "\"${strayWords[0]}\" belongs to no parameter. Put quotes around a glob or a path with spaces, " +
                "as in --genotypes 'chr*.bed', and no spaces in a list."
        )
    }
    def texts = rules.keySet()
        .findAll { name -> given.containsKey(name) }
        .collectEntries { name -> [name, asTyped(name, given[name])] }
        .findAll { _name, text -> !(text in [null, '', 'null']) }
    def platform = rules.subMap(parameterGroups().platform.properties.keySet() + 'outdir' - 'help')
        .collectEntries { name, rule -> [name, texts[name] ? checked(name, texts[name], rule) : rule['default']] }
    placeTasks(config, platform, typed)
    [platform: platform, typed: texts - texts.subMap(platform.keySet() + 'help')]
}

// Gives tasks the parameters that say where they run. A config file cannot set a directive only
// if a parameter is given, nor only if no earlier file has set it.
def placeTasks(config, values, typed) {
    def directives = config.process
    def isSet = { _name, value -> value != null }
    def placing = [container: values.container, queue: values.queue, clusterOptions: values.cluster_options]
    directives.putAll(placing.findAll(isSet))
    if (directives.resourceLimits instanceof Map) {
        directives.resourceLimits += [memory: values.max_memory, time: values.max_time].findAll(isSet)
    }
    directives.putIfAbsent('resourceLimits', directives.ext?.limits)
    if (directives.executor == 'sge') {
        directives.putIfAbsent('penv', 'smp')
    }
    if (workflow.containerEngine == 'docker' && config.docker.runOptions == null) {
        directives.putIfAbsent('containerOptions', '--user $(id -u):$(id -g)')
    }
    def canMount = workflow.containerEngine in ['docker', 'podman', 'apptainer', 'singularity']
    if (canMount && workflow.workDir.scheme == 'file') {
        def users = directives.containerOptions
        def extended = { options -> "${options ?: ''} ${kernelMount()}".toString() }
        directives.containerOptions = users instanceof Closure ? users >> extended : extended.call(users)
    }

    def needsImage = workflow.containerEngine || directives.executor in ['awsbatch', 'google-batch']
    if (needsImage && !values.container && !workflow.container) {
        error('This profile needs --container. Build the image with `make image`: see docs/reference/platforms.md.')
    }
    if (values.container && 'container' in typed && !needsImage) {
        error('--container needs a profile that runs it. Add one, such as -profile apptainer, docker or podman.')
    }
}

// Lends containers the folder of bin/crosspgs/kernels/jit.py. The node's shell reads these options,
// so a node that cannot reach the folder mounts nothing, and its tasks compile for themselves.
def kernelMount() {
    def folder = env('NUMBA_CACHE_DIR') ?: "${env('HOME')}/.cache/crosspgs/kernels"
    def flag = workflow.containerEngine in ['docker', 'podman'] ? '-v' : '-B'
    def options = "${flag} ${folder}:/kernels --env NUMBA_CACHE_DIR=/kernels"
    folder ==~ '/[\\w./@+-]+' ? "\$(mkdir -p ${folder} 2>/dev/null && echo ${options})" : ''
}

// Nextflow 25 turns "007" into 7, so a number is read again from the command line.
def asTyped(name, value) {
    if (value instanceof Number) {
        def typed = (workflow.commandLine =~ "\\s--${name}[ =](-?[0-9.]+)(?=\\s|\$)").collect { match -> match[1] }
        return typed ? typed.last() : value.toString()
    }
    if (value instanceof Duration) {
        return "${value.toMinutes()}m".toString()
    }
    value instanceof List ? value.join(',') : value?.toString()
}

def checked(name, text, rule) {
    if (text == 'true') {
        error("--${name} needs a value. If the value starts with a dash, write --${name}=VALUE.")
    }
    if (rule.type == 'integer' && !(text.isInteger() && text.toInteger() in rule.minimum..rule.maximum)) {
        error("--${name} must be a whole number from ${rule.minimum} to ${rule.maximum}, not \"${text}\".")
    }
    if (rule.pattern && !(text ==~ rule.pattern)) {
        error("--${name} cannot be \"${text}\". ${rule.errorMessage}")
    }
    rule.type == 'integer' ? text.toInteger() : text
}

def refuseUnknown(name, known) {
    if (name in ['profile', 'resume', 'workDir', 'paramsFile']) {
        error("--${name} is Nextflow's own option, which takes one dash.")
    }
    def plain = { word -> word.toLowerCase().replace('_', '') }
    def typed = plain.call(name).take(50) ?: name
    def byPlain = known.collectEntries { other -> [plain.call(other), other] }
    def overlapping = byPlain.keySet().findAll { other ->
        typed.size() > 2 && (typed.contains(other) || other.contains(typed))
    }
    def nearest = overlapping.min { other -> (other.size() - typed.size()).abs() } ?: byPlain.keySet().closest(typed)[0]
    def suggestion = byPlain[nearest]
    error("Unknown parameter --${name}. ${suggestion ? "Did you mean --${suggestion}?" : 'See --help.'}")
}

def helpText() {
    def groups = parameterGroups().values().collect { group ->
        def entries = group.properties.collect { name, rule ->
            def text = rule.description + (rule.containsKey('default') ? " Default: ${rule['default']}." : '')
            def lines = text.replace('`', '').findAll('\\S.{0,75}(?=\\s|$)')
            "  --${name.padRight(20)}${lines.join('\n' + ' ' * 24)}"
        }
        "${group.title}\n${entries.join('\n')}"
    }
    """\
    |${workflow.manifest.name} ${workflow.manifest.version}: ${workflow.manifest.description}
    |
    |  crosspgs run --genotypes 'cohort_chr*.bed' --pheno pheno.tsv --covar covar.tsv
    |  crosspgs run --genotypes new.bed --weights PGS000001.txt.gz
    |  crosspgs run --genotypes new.bed --model results/model
    |  crosspgs run --genotypes 'cohort_chr*.bed' --followup cohort.tsv
    |  crosspgs run --followup cohort.tsv --development studies.tsv --rates rates.tsv
    |  crosspgs run --genotypes new.bed --model results/model --people new.tsv --to_age 80
    |
    |`nextflow run` on the pipeline takes the same options. Nextflow's own have one dash:
    |-resume, -params-file FILE, and -profile with any of test, paper; docker, podman, apptainer,
    |singularity, conda; slurm, sge, lsf, pbs, awsbatch, googlebatch.
    |
    |${groups.join('\n\n')}
    |""".stripMargin()
}
