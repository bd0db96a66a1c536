"""What a run tells the processes that it starts, through their environment."""

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)
# A worker's folder for temporary files. The run removes it, since a killed worker cannot.
SCRATCH_VARIABLE = "RELIAB_WORKER_SCRATCH"
