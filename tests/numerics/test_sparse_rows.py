"""The shortcuts for a single row give what SciPy gives, bit for bit."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

from reliab_cli.numerics.matrices import as_csr, with_unit_rows
from reliab_cli.numerics.sparse_rows import as_sparse, column_range, csr_of, side_by_side, sparse_product
from reliab_cli.preprocessing.scaling import shift_and_scale


def assert_same(found, expected):
    found.check_format(full_check=True)
    assert type(found) is sparse.csr_array
    assert (found.shape, found.dtype, found.nnz) == (expected.shape, expected.dtype, expected.nnz)
    assert (found.toarray() == expected.toarray()).all()


@given(st.integers(0, 10**6), st.sampled_from([1, 1, 2, 20]), st.sampled_from([0, 0.3, 1]))
def test_each_operation_agrees_with_scipy(seed, n_rows, density):
    random = np.random.default_rng(seed)
    dense, other, table = (
        random.normal(size=shape) * (random.random(shape) < density)
        for shape in ((n_rows, 12), (n_rows, random.integers(4)), (12, 5))
    )
    rows, table = sparse.csr_array(dense), sparse.csr_array(table)
    columns = slice(*sorted(random.integers(13, size=2).tolist()))
    assert_same(as_sparse(dense), rows)
    assert_same(column_range(rows, columns), rows[:, columns])
    assert_same(side_by_side([as_sparse(other), rows]), sparse.csr_array(np.hstack([other, dense])))
    assert_same(sparse_product(rows, table), rows @ table)
    np.testing.assert_allclose(with_unit_rows(rows.copy()).data, normalize(rows).data, rtol=1e-15)
    shift, factors = random.integers(2, size=12) * random.random(12), random.random(12)
    assert_same(shift_and_scale(rows, shift, factors), sparse.csr_array((dense - shift) * factors))


def test_an_array_knows_nothing_of_an_earlier_one_of_its_shape():
    indptr = np.array([0, 3], np.int32)
    assert csr_of(np.ones(3), np.array([0, 1, 2], np.int32), indptr, 3).has_canonical_format
    untidy = csr_of(np.array([1.0, 0.0, 2.0]), np.array([2, 1, 2], np.int32), indptr, 3)
    assert not untidy.has_canonical_format
    assert_same(as_csr(untidy), sparse.csr_array([[0.0, 0.0, 3.0]]))
    assert untidy.data.tolist() == [1.0, 0.0, 2.0]
