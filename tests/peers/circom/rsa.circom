pragma circom 2.1.6;

include "@zk-email/circuits/lib/rsa.circom";

// A DKIM signature of 2,048 bits, in zk-email's 17 limbs of 121 bits.
component main {public [modulus]} = RSAVerifier65537(121, 17);
