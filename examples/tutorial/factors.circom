pragma circom 2.0.0;

// "I know two factors of this product in the field, and neither of them is 1."
template Factors() {
    signal input a;
    signal input b;
    signal output product;

    product <== a * b;

    // (a - 1) * (b - 1) has an inverse only if neither factor is 1.
    signal shifted <== (a - 1) * (b - 1);
    signal inverse <-- 1 / shifted;
    shifted * inverse === 1;
}

component main = Factors();
