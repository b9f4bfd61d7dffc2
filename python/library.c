// mobj._library: the functions of mobj.h, one for one. Experiments and streams are capsules.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "api/mobj.h"

#define EXPERIMENT_CAPSULE "mobj_experiment"
#define STREAM_CAPSULE "arrow_array_stream" // as Arrow's Python protocol names it

// Runs a call of the library while other Python threads go on. False when it raised.
#define SUCCEEDS(call)                                                                             \
    ({                                                                                             \
        PyThreadState *state_ = PyEval_SaveThread();                                               \
        mobj_error *error_ = (call);                                                               \
        PyEval_RestoreThread(state_);                                                              \
        raise_unless_null(error_);                                                                 \
    })

#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments)

static PyObject *failure_class, *usage_class;

static int raise_unless_null(mobj_error *error) {
    if (!error)
        return 1;
    enum mobj_cause cause = mobj_error_cause(error);
    PyObject *message = PyUnicode_DecodeFSDefault(mobj_error_message(error));
    if (message)
        PyErr_SetObject(cause == MOBJ_CAUSE_MEMORY  ? PyExc_MemoryError
                        : cause == MOBJ_CAUSE_USAGE ? usage_class
                                                    : failure_class,
                        message);
    Py_XDECREF(message);
    mobj_error_free(error);
    return 0;
}

static int to_experiment(PyObject *capsule, void *out) {
    return (*(mobj_experiment **)out = PyCapsule_GetPointer(capsule, EXPERIMENT_CAPSULE)) != NULL;
}

static void close_experiment(PyObject *capsule) {
    mobj_close(PyCapsule_GetPointer(capsule, EXPERIMENT_CAPSULE));
}

static void close_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release) // unless a consumer has taken it
        stream->release(stream);
    free(stream);
}

static PyObject *stream_capsule(struct ArrowArrayStream *stream) {
    struct ArrowArrayStream *kept = malloc(sizeof *kept);
    PyObject *capsule = kept ? PyCapsule_New(kept, STREAM_CAPSULE, close_stream) : PyErr_NoMemory();
    if (capsule) {
        *kept = *stream;
        return capsule;
    }
    stream->release(stream);
    free(kept);
    return NULL;
}

static PyObject *take_text(char *text) {
    PyObject *string = PyUnicode_FromString(text);
    free(text);
    return string;
}

// Its arguments are the paths, as bytes.
FUNCTION(open_files) {
    Py_ssize_t count = PyTuple_Size(arguments), read = 0;
    char **paths = PyMem_New(char *, count + 1);
    if (!paths)
        return PyErr_NoMemory();
    while (read < count &&
           !PyBytes_AsStringAndSize(PyTuple_GetItem(arguments, read), &paths[read], NULL))
        read++;
    mobj_experiment *experiment = NULL;
    PyObject *capsule =
        read == count && SUCCEEDS(mobj_open((const char *const *)paths, (size_t)count, &experiment))
            ? PyCapsule_New(experiment, EXPERIMENT_CAPSULE, close_experiment)
            : NULL;
    if (!capsule)
        mobj_close(experiment);
    PyMem_Free((void *)paths);
    return capsule;
}

FUNCTION(limit) {
    mobj_experiment *experiment;
    unsigned threads;
    unsigned long long bytes;
    return PyArg_ParseTuple(arguments, "O&IK", to_experiment, &experiment, &threads, &bytes) &&
                   SUCCEEDS(mobj_limit(experiment, threads, bytes))
               ? Py_NewRef(Py_None)
               : NULL;
}

FUNCTION(verify) {
    mobj_experiment *experiment;
    return PyArg_ParseTuple(arguments, "O&", to_experiment, &experiment) &&
                   SUCCEEDS(mobj_verify(experiment))
               ? Py_NewRef(Py_None)
               : NULL;
}

FUNCTION(define) {
    mobj_experiment *experiment;
    const char *name, *expression;
    return PyArg_ParseTuple(arguments, "O&ss", to_experiment, &experiment, &name, &expression) &&
                   SUCCEEDS(mobj_define(experiment, name, expression))
               ? Py_NewRef(Py_None)
               : NULL;
}

FUNCTION(load_rc) {
    mobj_experiment *experiment;
    const char *path;
    return PyArg_ParseTuple(arguments, "O&y", to_experiment, &experiment, &path) &&
                   SUCCEEDS(mobj_load_rc(experiment, path))
               ? Py_NewRef(Py_None)
               : NULL;
}

FUNCTION(load_machine) {
    mobj_experiment *experiment;
    const char *model;
    return PyArg_ParseTuple(arguments, "O&s", to_experiment, &experiment, &model) &&
                   SUCCEEDS(mobj_load_machine(experiment, model))
               ? Py_NewRef(Py_None)
               : NULL;
}

FUNCTION(report) {
    mobj_experiment *experiment;
    const char *by, *filter, *metrics, *sort;
    unsigned long long rows;
    struct ArrowArrayStream stream;
    return PyArg_ParseTuple(arguments, "O&zzzzK", to_experiment, &experiment, &by, &filter,
                            &metrics, &sort, &rows) &&
                   SUCCEEDS(mobj_report(experiment, by, filter, metrics, sort, rows, &stream))
               ? stream_capsule(&stream)
               : NULL;
}

FUNCTION(events) {
    mobj_experiment *experiment;
    const char *by, *filter, *metrics, *columns;
    struct ArrowArrayStream stream;
    return PyArg_ParseTuple(arguments, "O&zzzz", to_experiment, &experiment, &by, &filter, &metrics,
                            &columns) &&
                   SUCCEEDS(mobj_events(experiment, by, filter, metrics, columns, &stream))
               ? stream_capsule(&stream)
               : NULL;
}

FUNCTION(diagnose) {
    mobj_experiment *experiment;
    const char *filter;
    char *json;
    return PyArg_ParseTuple(arguments, "O&z", to_experiment, &experiment, &filter) &&
                   SUCCEEDS(mobj_diagnose(experiment, filter, &json))
               ? take_text(json)
               : NULL;
}

FUNCTION(info) {
    mobj_experiment *experiment;
    char *json;
    return PyArg_ParseTuple(arguments, "O&", to_experiment, &experiment) &&
                   SUCCEEDS(mobj_info(experiment, &json))
               ? take_text(json)
               : NULL;
}

// The JSON in a fresh stream's metadata. That is a count of pairs, and then each key and value
// after its length; "mobj" is the first key.
FUNCTION(about) {
    PyObject *capsule;
    struct ArrowArrayStream *stream = PyArg_ParseTuple(arguments, "O", &capsule)
                                          ? PyCapsule_GetPointer(capsule, STREAM_CAPSULE)
                                          : NULL;
    struct ArrowSchema schema;
    if (!stream || stream->get_schema(stream, &schema))
        return stream ? PyErr_NoMemory() : NULL;
    int32_t length;
    const char *value = schema.metadata + 2 * sizeof length + strlen("mobj");
    memcpy(&length, value, sizeof length);
    PyObject *json = PyUnicode_FromStringAndSize(value + sizeof length, length);
    schema.release(&schema);
    return json;
}

#define METHOD(name)                                                                               \
    { #name, name, METH_VARARGS }

static PyMethodDef methods[] = {
    METHOD(open_files), METHOD(limit),        METHOD(verify), METHOD(define),
    METHOD(load_rc),    METHOD(load_machine), METHOD(report), METHOD(events),
    METHOD(diagnose),   METHOD(info),         METHOD(about),  {0},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "mobj._library", .m_size = -1,
                                        .m_methods = methods};

PyMODINIT_FUNC PyInit__library(void) {
    failure_class =
        PyErr_NewExceptionWithDoc("mobj.Error", "mobj could not do what was asked.", NULL, NULL);
    PyObject *bases = failure_class ? PyTuple_Pack(2, failure_class, PyExc_ValueError) : NULL;
    usage_class = bases ? PyErr_NewExceptionWithDoc(
                              "mobj.UsageError", "A name or an expression is wrong.", bases, NULL)
                        : NULL;
    Py_XDECREF(bases);
    PyObject *module = usage_class ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "Error", failure_class) ||
                   PyModule_AddObjectRef(module, "UsageError", usage_class) ||
                   PyModule_AddStringConstant(module, "version", mobj_version())))
        Py_CLEAR(module);
    return module;
}
