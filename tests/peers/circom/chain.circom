pragma circom 2.1.0;

// A long keyed Feistel network, in blocks as a chain of hashes would be. Not a secure cipher.
// A round is five PLONK gates. go/chain.go has the same ones for gnark.

template FifthPower() {
    signal input in;
    signal output out;

    signal square <== in * in;
    signal fourth <== square * square;
    out <== fourth * in;
}

template Block(rounds, constants) {
    signal input in[2];
    signal input key;
    signal output out[2];

    signal halves[rounds + 2];
    component power[rounds];
    halves[0] <== in[0];
    halves[1] <== in[1];
    for (var i = 0; i < rounds; i++) {
        power[i] = FifthPower();
        power[i].in <== halves[i + 1] + key + constants[i];
        halves[i + 2] <== halves[i] + power[i].out;
    }
    out <== [halves[rounds], halves[rounds + 1]];
}

template Chain(rounds) {
    signal input start[2];
    signal input key;
    signal output end[2];

    // The inverses of small numbers are as wide as the field.
    var period = 64;
    var constants[period];
    for (var i = 0; i < period; i++) {
        constants[i] = 1 / (i + 2);
    }

    var count = (rounds + period - 1) \ period;
    component blocks[count];
    for (var i = 0; i < count; i++) {
        var length = i + 1 < count ? period : rounds - i * period;
        blocks[i] = Block(length, constants);
        blocks[i].key <== key;
        if (i == 0) {
            blocks[i].in <== start;
        } else {
            blocks[i].in <== blocks[i - 1].out;
        }
    }
    end <== blocks[count - 1].out;
}
