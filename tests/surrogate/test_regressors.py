import numpy as np
import pytest

import pvopt_core as pv
from pvopt_core.testing import check_surrogate

QUICK = {
    "mlp": {"steps": 240, "width": 24, "depth": 2, "members": 4},
    "mlp-paper": {"folds": 2, "max_epochs": 25},
    "gp": {"tuning_rows": 80},
}


def wave(rows, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 2))
    return x, np.sin(4 * x[:, :1]) + x[:, 1:] + noise * rng.normal(size=(rows, 1))


def fitted(name, x, y, seed=0, **options):
    model = pv.create("surrogate", name, QUICK[name] | options)
    model.fit(x, y, seed)
    return model


@pytest.mark.parametrize("name", QUICK)
def test_conformance(name):
    check_surrogate(pv.create("surrogate", name, QUICK[name]))


@pytest.mark.parametrize("name", QUICK)
def test_the_seed_alone_decides_and_a_row_ignores_its_batch(name):
    x, y = wave(40)
    torch = pytest.importorskip("torch")
    before = torch.random.get_rng_state()
    model = fitted(name, x, y)
    assert torch.equal(before, torch.random.get_rng_state())
    many = wave(300, seed=1)[0]
    predicted = model.predict(many)
    np.testing.assert_array_equal(fitted(name, x, y).predict(many), predicted)
    np.testing.assert_array_equal(model.predict(many[277:278]), predicted[277:278])


@pytest.mark.parametrize("name", ["mlp", "gp"])
def test_the_spread_is_the_noise_and_grows_away_from_the_data(name):
    model = fitted(name, *wave(1200, noise=0.1))
    x, y = wave(2000, noise=0.1, seed=1)
    assert np.median(model.spread(x)) == pytest.approx(0.1, rel=0.2)
    assert 0.85 < np.mean(abs(model.predict(x) - y) < 1.645 * model.spread(x)) < 0.95
    assert model.spread(np.array([[4.0, -3.0]])) > 1.5 * np.median(model.spread(x))


def test_mlp_stops_before_it_learns_noise():
    model = fitted("mlp", *wave(60, noise=0.4), steps=1500)
    x, y = wave(500, seed=1)
    assert np.std(model.predict(x) - y) < 0.25


def test_the_paper_network_predicts_in_numpy_as_in_torch(tmp_path):
    torch = pytest.importorskip("torch")
    from pvopt_surrogate.regressors import paper_training

    x, y = wave(60)
    model = fitted("mlp-paper", x, y, max_epochs=3)
    model.save(tmp_path)
    network = paper_training.build(2, 1, dict(np.load("mlp-paper.npz"))).eval().double()
    kinds = [type(layer).__name__ for layer in network]
    assert kinds == ["Linear", "ReLU", "BatchNorm1d", "Dropout"] * 3 + ["Linear"]
    assert [layer.out_features for layer in network[::4]] == [256, 256, 128, 1]
    expected = network(torch.tensor((x - x.mean(0)) / x.std(0))).detach().numpy()
    np.testing.assert_allclose(model.predict(x), expected * y.std() + y.mean(), 1e-9)


def test_the_paper_network_stops_30_epochs_after_its_best():
    history = fitted("mlp-paper", *wave(20, noise=1.0), max_epochs=500).learning_curve()
    assert len(history) == history[:, 2].argmin() + 1 + 30


def test_only_a_loaded_network_fine_tunes(tmp_path):
    x, y = wave(80)
    source = fitted("mlp", x, y)
    source.save(tmp_path)
    source.fit(x, -y)
    np.testing.assert_array_equal(source.predict(x), fitted("mlp", x, -y).predict(x))

    def error(**options):
        model = pv.create("surrogate", "mlp", QUICK["mlp"] | {"steps": 16} | options)
        model.load(tmp_path)
        model.fit(x[:30], 100 + y[:30])
        return abs(model.predict(x) - 100 - y).mean()

    assert error() < abs(fitted("mlp", x[:30], y[:30], steps=16).predict(x) - y).mean() / 2
    assert error(frozen_scalers=True) > 10  # the offset is out of reach of the source's scaling
    with pytest.raises(pv.PvoptError, match="cannot change members, width or depth"):
        error(width=8)


def test_bad_arrays_are_refused():
    x, y = wave(3001)
    with pytest.raises(pv.PvoptError, match="gp takes up to 3,000 rows"):
        fitted("gp", x, y)
    with pytest.raises(pv.PvoptError, match="missing or infinite"):
        fitted("gp", x, y * np.nan)
    with pytest.raises(pv.PvoptError, match="fitted or loaded first"):
        pv.create("surrogate", "mlp").predict(x)
