// Gives each genotype file's lists of variants and people, in the order of the files.

include { stageable } from '../functions/files'
include { INDEX_BGEN } from '../modules/index_bgen'

workflow LIST_GENOTYPES {
    take:
    inputs // a map with `genotypes`, and the `sidecars` of each
    code

    main:
    def filesets = inputs.flatMap { found ->
        found.genotypes.indexed().collect { index, path -> [index, stageable(path), found.sidecars[index].collect { sidecar -> stageable(sidecar) }] }
    }
    INDEX_BGEN(filesets.filter { _index, path, _sidecars -> path.extension == 'bgen' }, code)
    def lists = filesets
        .filter { _index, path, _sidecars -> path.extension != 'bgen' }
        .map { index, _path, sidecars -> [index] + sidecars }
        .mix(INDEX_BGEN.out)
        .toSortedList { one, other -> one[0] <=> other[0] }

    variants = lists.map { rows -> rows.collect { row -> row[1] } }
    people = lists.map { rows -> rows.collect { row -> row[2] } }

    emit:
    variants
    people
}
