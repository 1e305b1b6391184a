pragma circom 2.1.6;

include "circomlib/circuits/sha256/sha256.circom";

// 247 bytes and the padding fill four blocks.
component main = Sha256(8 * 247);
