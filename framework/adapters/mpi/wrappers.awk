# Turns calls.table into C. Each call gets both its names: see call.h.

function trimmed(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function non_blocking(name) {
    if (sub(/^File_/, "File_i", name))
        return name
    return "I" tolower(substr(name, 1, 1)) substr(name, 2)
}

function declarations(parameters, large,    names, count, i, list) {
    count = split(parameters, names, " ")
    for (i = 1; i <= count; i++) {
        if (!(names[i] in types)) {
            print FILENAME ":" FNR ": " names[i] " has no type" >"/dev/stderr"
            exit 1
        }
        list = list (i > 1 ? ", " : "") (large ? large_types[names[i]] : types[names[i]]) " " names[i]
    }
    return list
}

function wrap(name, parameters, note, large,    declared, passed) {
    declared = declarations(parameters, large)
    passed = parameters
    gsub(/ +/, ", ", passed)
    printf "\nQP_MPI_CALL(%s, (%s), (%s))\n{\n", name, declared, passed
    if (note ~ /status/) {
        print "    MPI_Status own_status = {0};\n"
        print "    if (status == MPI_STATUS_IGNORE)\n        status = &own_status;"
    }
    printf "    const int rc = QP_MPI_REAL(%s)(%s);\n\n", name, passed
    if (note != "")
        printf "    if (rc == MPI_SUCCESS)\n        qp_mpi_%s;\n", note
    print "    return rc;\n}"
}

function wrap_both_sizes(name, parameters, note) {
    if ("4" in marks)
        print "\n#if MPI_VERSION >= 4"
    wrap(name, parameters, note, 0)
    if ("4" in marks)
        print "#endif"
    if ("c" in marks) {
        print "\n#if QP_MPI_LARGE_COUNTS"
        wrap(name "_c", parameters, note, 1)
        print "#endif"
    }
}

BEGIN {
    FS = " : "
    print "/* Made from calls.table. */"
    print "#include \"framework/adapters/mpi/accounts.h\"\n#include \"framework/adapters/mpi/call.h\""
}

/^#/ || /^$/ { next }

/^type / {
    forms = split(substr($1, 6), form, "|")
    count = split($2, words, " ")
    for (i = 1; i <= count; i++) {
        types[words[i]] = trimmed(form[1])
        large_types[words[i]] = trimmed(form[forms])
    }
    next
}

{
    split("", marks)
    count = split($1, words, " ")
    for (i = 2; i <= count; i++)
        marks[words[i]] = 1
    parameters = $2
    note = NF > 2 ? substr($0, length($1 FS $2 FS) + 1) : ""
    wrap_both_sizes(words[1], parameters, note)
    if ("i" in marks) {
        sub(/ status$/, "", parameters)
        wrap_both_sizes(non_blocking(words[1]), parameters " request", note ~ /status/ ? "" : note)
    }
}
