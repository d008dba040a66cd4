// Compiles the kernels that `modules` import, once for all tasks, and adds them to any `earlier` ones.
process COMPILE {
    input:
    val modules
    path earlier, stageAs: 'earlier.tar'
    val code

    output:
    path 'kernels.tar'

    script:
    """
    ${earlier ? 'tar -xf earlier.tar' : ''}
    crosspgs_step.py compile --modules ${modules.join(' ')} --out kernels.tar
    """
}

// The modules that nearly every run with genotypes needs.
def commonKernels() {
    ['genotypes.counts', 'gwas.linear', 'methods.clumping', 'scoring.sparse']
}

// Those for .pgen and .bgen files, if there are any.
def formatKernels(genotypes) {
    genotypes.every { path -> path.extension == 'bed' } ? [] : ['kernels.dosages']
}

// Each task gets its own copy, to which it adds if its node has another kind of CPU.
def unpackKernels(kernels) {
    "tar -xf ${kernels} && export NUMBA_CACHE_DIR=kernels"
}
