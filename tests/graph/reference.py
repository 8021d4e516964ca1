"""The papers' equations in plain NumPy: one example at a time, no padding, no rearranging."""

import numpy as np

from qa.config import HINT_UNIT
from qa.text import spelling


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def relu(x):
    return np.maximum(x, 0)


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def join(*parts):
    return np.concatenate(parts, -1)


class Scope:
    """The weights under one prefix."""

    def __init__(self, weights, prefix=""):
        self.weights, self.prefix = weights, prefix

    def __truediv__(self, name):
        return Scope(self.weights, f"{self.prefix}{name}/")

    def __getitem__(self, name):
        return self.weights[self.prefix + name].astype(np.float64)

    def dense(self, name, x):
        return x @ self[name] + self[f"{name}_bias"]

    def zero_state(self):
        return np.zeros((2, len(self["lstm_bias"]) // 4))


def lstm_step(p, x, h, c):
    i, f, o, g = np.split(p.dense("lstm", join(x, h)), 4)
    c = sigmoid(f + 1) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def lstm(p, xs):
    (h, c), states = p.zero_state(), []
    for x in xs:
        h, c = lstm_step(p, x, h, c)
        states.append(h)
    return np.array(states)


def bilstm(p, xs):
    return join(lstm(p / "forward", xs), lstm(p / "backward", xs[::-1])[::-1])


def features(p, context, question):
    def embed(vectors, spellings):
        characters = p["characters"][spellings[:, spelling.CHARACTERS]]
        windows = [characters[:, i : i + 4].reshape(len(vectors), -1) for i in range(9)]
        filtered = np.max([relu(p.dense("filters", window)) for window in windows], 0)
        return p.dense("word", join(vectors, filtered)), spellings

    def beside(words, spellings, other_words, other_spellings):
        keys, other_keys = relu(p.dense("keys", words)), relu(p.dense("keys", other_words))
        aligned = softmax(keys @ other_keys.T) @ other_words
        forms, others = spellings[:, spelling.FORMS], other_spellings[:, spelling.FORMS]
        matches = [[form[k] in others[:, k] for k in range(3)] for form in forms]
        rarity = [[1 / (forms[:, 2] == form[2]).sum()] for form in forms]
        return join(words, aligned, matches, rarity, spellings[:, spelling.SHAPE]), words

    c, q = embed(*context), embed(*question)
    return beside(*c, *q), beside(*q, *c)


def match_lstm(p, hc, hq, settings, words):
    def direction(cell, xs):
        (h, c), states = cell.zero_state(), []
        for x in xs:
            g = np.tanh(hq @ p["W_q"] + (x @ p["W_c"] + h @ p["W_r"] + p["b_c"]))
            a = softmax(g @ p["w"][:, 0])
            h, c = lstm_step(cell, join(x, hq.T @ a), h, c)
            states.append(h)
        return np.array(states)

    backward = p / ("forward" if settings.tie_directions else "backward")
    return join(direction(p / "forward", hc), direction(backward, hc[::-1])[::-1])


def coattention(p, hc, hq, settings, words):
    big_p, big_q = hc.T, hq.T
    affinity = big_p.T @ big_q
    c_q = big_p @ softmax(affinity, 0)
    c_d = np.vstack([big_q, c_q]) @ softmax(affinity.T, 0)
    return bilstm(p, np.vstack([big_p, c_d]).T)


def fusion(p, hc, hq, settings, words):
    def norm(x):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-4)

    width, scale = hc.shape[1], settings.hidden_size**-0.5
    hq = norm(hq + bilstm(p / "question", norm(hq))[:, :width])
    index, found = 0, []
    for kind in settings.fusion_layers.split(","):
        layer, h = p / str(index), norm(hc)
        if kind == "self":
            keys = relu(layer.dense("self_keys", join(words[0], h)))
            found.append(softmax(keys @ keys.T * scale - 1e4 * np.eye(len(h))) @ h)
        elif kind == "question":
            queries = relu(layer.dense("question_keys", join(words[0], h)))
            keys = relu(layer.dense("question_keys", join(words[1], hq)))
            found.append(softmax(queries @ keys.T * scale) @ hq)
        else:
            fused = relu(layer.dense("fuse", join(h, *found, *(h * a for a in found))))
            hc = hc + bilstm(layer, norm(fused))[:, :width]
            index, found = index + 1, []
    return norm(hc)


def pointer_steps(p, hr, count):
    (h, c), steps = p.zero_state(), []
    for _ in range(count):
        steps.append(np.tanh(hr @ p["V"] + p.dense("W_a", h)) @ p["v"][:, 0])
        h, c = lstm_step(p, hr.T @ softmax(steps[-1]), h, c)
    return steps


def cross_entropy(all_logits, targets):
    return -sum(np.log(softmax(logits)[t]) for logits, t in zip(all_logits, targets, strict=False))


def with_loss(start, end, answer):
    return start, end, cross_entropy([start, end], answer)


def boundary(p, hr, hq, settings, answer):
    return with_loss(*pointer_steps(p, hr, 2), answer)


def sequence(p, hr, hq, settings, answer):
    stop = len(hr)
    steps = pointer_steps(p, np.vstack([hr, np.zeros(hr.shape[1])]), 16)
    beta, comes_last, reached = softmax(np.array(steps)), np.zeros(stop), 1.0
    for k in range(15):
        comes_last += reached * beta[k, :stop] * beta[k + 1, stop]
        reached *= 1 - beta[k, stop] if k else 1
    loss = cross_entropy(steps, [*range(answer[0], answer[1] + 1), stop])
    return steps[0][:stop], np.log(comes_last), loss


def bilinear(p, hr, hq, settings, answer):
    q = hq.T @ softmax(hq @ p["pool"][:, 0])
    scale = hr.shape[1] ** -0.5
    start = scale * hr @ p.dense("W_s", q)
    end = scale * hr @ p.dense("W_e", np.tanh(p.dense("W", join(q, hr.T @ softmax(start)))))
    return with_loss(start, end, answer)


def feed_forward(p, hr, hq, settings, answer):
    own = "" if settings.decoder == "tied-feed-forward" else "_end"
    start = relu(p.dense("W", hr)) @ p["v"][:, 0]
    end = relu(p.dense(f"W{own}", hr) + (hr.T @ softmax(start)) @ p["U"]) @ p[f"v{own}"][:, 0]
    return with_loss(start, end, answer)


def highway_maxout(p, u, hq, settings, answer):
    def network(p, state):
        r, pools = np.tanh(state @ p["W"]), [p / k for k in range(settings.maxout_pool)]
        m1 = np.max([u @ pool["W1_u"] + pool.dense("W1_r", r) for pool in pools], 0)
        m2 = np.max([pool.dense("W2", m1) for pool in pools], 0)
        return p.dense("W3", join(m1, m2)).max(1)

    (h, c), s, e, loss = p.zero_state(), 0, 0, 0
    for _ in range(4):
        h, c = lstm_step(p, join(u[s], u[e]), h, c)
        start = network(p / "start", join(h, u[s], u[e]))
        s = start.argmax()
        end = network(p / "end", join(h, u[s], u[e]))
        e = end.argmax()
        loss += cross_entropy([start, end], answer)
    return start, end, loss


ENCODERS = {"lstm": lstm, "bilstm": bilstm}
MATCHERS = {"match-lstm": match_lstm, "coattention": coattention, "fusion": fusion}
DECODERS = {
    "boundary": boundary,
    "sequence": sequence,
    "bilinear": bilinear,
    "feed-forward": feed_forward,
    "tied-feed-forward": feed_forward,
    "highway-maxout": highway_maxout,
}


def read(weights, settings, context, question, answer, hints):
    """Start logits, end logits and loss. Context and question are each (vectors, spellings)."""
    p = Scope(weights)
    if settings.inputs == "features":
        (c, c_words), (q, q_words) = features(p / "inputs", context, question)
    else:
        c, q = c_words, q_words = context[0], question[0]
    hc, hq = (ENCODERS[settings.encoder](p / "encoder", x) for x in (c, q))
    hr = MATCHERS[settings.matcher](p / "matcher", hc, hq, settings, (c_words, q_words))
    start, end, loss = DECODERS[settings.decoder](p / "decoder", hr, hq, settings, answer)
    if settings.hint_weight and len(hinted := np.flatnonzero(hints.any(1))):
        errors = p.dense("hints", hr[hinted]) - hints[hinted] / HINT_UNIT
        loss += settings.hint_weight * np.mean(errors**2)
    return start, end, loss
