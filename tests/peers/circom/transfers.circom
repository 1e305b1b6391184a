pragma circom 2.1.6;

include "circomlib/circuits/babyjub.circom";
include "circomlib/circuits/bitify.circom";
include "circomlib/circuits/escalarmulany.circom";
include "circomlib/circuits/mux1.circom";
include "circomlib/circuits/poseidon.circom";

// The hash of an owner's key and of a point that only the owner and the sender can compute.
template Note() {
    signal input ownerSecret;
    signal input senderSecret;
    signal output hash;

    component owner = BabyPbk();
    owner.in <== ownerSecret;
    component agreed = EscalarMulAny(250);
    agreed.e <== Num2Bits(250)(senderSecret);
    agreed.p <== [owner.Ax, owner.Ay];
    hash <== Poseidon(4)([owner.Ax, owner.Ay, agreed.out[0], agreed.out[1]]);
}

template TreeRoot(LEVELS) {
    signal input leaf;
    signal input index;
    signal input path[LEVELS];
    signal output root;

    signal isRightChild[LEVELS] <== Num2Bits(LEVELS)(index);
    signal children[LEVELS][2];
    signal parent[LEVELS];
    for (var level = 0; level < LEVELS; level++) {
        var child = level == 0 ? leaf : parent[level - 1];
        children[level] <== MultiMux1(2)([[child, path[level]], [path[level], child]], isRightChild[level]);
        parent[level] <== Poseidon(2)(children[level]);
    }
    root <== parent[LEVELS - 1];
}

template Transfers(NOTES, LEVELS) {
    signal input ownerSecrets[NOTES];
    signal input senderSecrets[NOTES];
    signal input indices[NOTES];
    signal input paths[NOTES][LEVELS];
    signal output roots[NOTES];

    for (var note = 0; note < NOTES; note++) {
        roots[note] <== TreeRoot(LEVELS)(Note()(ownerSecrets[note], senderSecrets[note]), indices[note], paths[note]);
    }
}

component main = Transfers(6, 20);
