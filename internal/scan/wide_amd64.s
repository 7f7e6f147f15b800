//go:build !purego

#include "textflag.h"

// func wideMasks(dst []uint64, data []byte, s *Set)
TEXT ·wideMasks(SB), NOSPLIT, $0-56
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), CX
	MOVQ  data_base+24(FP), SI
	MOVQ  s+48(FP), AX
	TESTQ CX, CX
	JZ    done

	VBROADCASTI32X4 (AX), Z0
	MOVQ            $0x8040201008040201, AX
	VPBROADCASTQ    AX, Z1
	PCALIGN         $64

loop:
	VMOVDQU64 (SI), Z2
	VPSRLW    $4, Z2, Z3
	VPSHUFB   Z2, Z0, Z2 // zero for a byte above 127
	VPERMB    Z1, Z3, Z3 // only three bits of each index matter, since Z1 repeats
	VPTESTMB  Z2, Z3, K1
	KMOVQ     K1, (DI)
	ADDQ      $64, SI
	ADDQ      $8, DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER

done:
	RET

// func wideEqual(dst []uint64, data []byte, c byte)
TEXT ·wideEqual(SB), NOSPLIT, $0-49
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), CX
	MOVQ  data_base+24(FP), SI
	TESTQ CX, CX
	JZ    done

	MOVBLZX      c+48(FP), AX
	VPBROADCASTB AX, Z0
	PCALIGN      $64

loop:
	VPCMPEQB (SI), Z0, K1
	KMOVQ    K1, (DI)
	ADDQ     $64, SI
	ADDQ     $8, DI
	DECQ     CX
	JNZ      loop
	VZEROUPPER

done:
	RET

DATA zeroTo63<>+0(SB)/8, $0x0706050403020100
DATA zeroTo63<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA zeroTo63<>+16(SB)/8, $0x1716151413121110
DATA zeroTo63<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA zeroTo63<>+32(SB)/8, $0x2726252423222120
DATA zeroTo63<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA zeroTo63<>+48(SB)/8, $0x3736353433323130
DATA zeroTo63<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL zeroTo63<>(SB), RODATA|NOPTR, $64

// func widePositions(dst []uint32, masks []uint64, base uint32) int
TEXT ·widePositions(SB), NOSPLIT, $0-64
	MOVQ  dst_base+0(FP), DI
	MOVQ  masks_base+24(FP), SI
	MOVQ  masks_len+32(FP), CX
	TESTQ CX, CX
	JZ    done

	VMOVDQU64    zeroTo63<>(SB), Z0
	MOVL         base+48(FP), AX
	VPBROADCASTD AX, Z1
	MOVL         $64, AX
	VPBROADCASTD AX, Z2

word:
	KMOVQ         (SI), K1
	POPCNTQ       (SI), BX
	VPXOR         X3, X3, X3 // or some processors wait for its last value
	VPCOMPRESSB.Z Z0, K1, Z3
	MOVQ          DI, R8
	LEAQ          (DI)(BX*4), DI

sixteen:
	VPMOVZXBD X3, Z4
	VPADDD    Z1, Z4, Z4
	VMOVDQU32 Z4, (R8)
	VALIGND   $4, Z3, Z3, Z3
	ADDQ      $64, R8
	CMPQ      R8, DI
	JB        sixteen

	VPADDD Z2, Z1, Z1
	ADDQ   $8, SI
	DECQ   CX
	JNZ    word
	VZEROUPPER

done:
	SUBQ dst_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+56(FP)
	RET

// FOLD moves the remainder in a register on by one step, and adds the 64 bytes at offset(SI). It counts in DX those that equal Z5's.
#define FOLD(remainder, offset) \
	VMOVDQU64  offset(SI), Z6               \
	VPCLMULQDQ $0x11, Z4, remainder, Z7     \
	VPCLMULQDQ $0, Z4, remainder, remainder \
	VPTERNLOGQ $0x96, Z6, Z7, remainder     \
	VPCMPEQB   Z6, Z5, K1                   \
	KMOVQ      K1, AX                       \
	POPCNTQ    AX, AX                       \
	ADDQ       AX, DX

// These are x to the powers 2048+32 and 2048-32 modulo the polynomial, with their bits reflected. A step has 2048 bits.
DATA foldFactors<>+0(SB)/8, $0x11542778a
DATA foldFactors<>+8(SB)/8, $0x1322d1430
GLOBL foldFactors<>(SB), RODATA|NOPTR, $16

// func fold(folded *[256]byte, data []byte, c byte) int
//
// Package crc32 folds one register, and so waits for each multiplication. Four keep the multiplier busy.
TEXT ·fold(SB), NOSPLIT, $0-48
	MOVQ            folded+0(FP), DI
	MOVQ            data_base+8(FP), SI
	MOVQ            data_len+16(FP), CX
	MOVBLZX         c+32(FP), AX
	VPBROADCASTB    AX, Z5
	VBROADCASTI32X4 foldFactors<>(SB), Z4
	VMOVDQU64       (DI), Z0
	VMOVDQU64       64(DI), Z1
	VMOVDQU64       128(DI), Z2
	VMOVDQU64       192(DI), Z3
	XORQ            DX, DX

step:
	FOLD(Z0, 0)
	FOLD(Z1, 64)
	FOLD(Z2, 128)
	FOLD(Z3, 192)
	ADDQ $256, SI
	SUBQ $256, CX
	JNZ  step

	VMOVDQU64 Z0, (DI)
	VMOVDQU64 Z1, 64(DI)
	VMOVDQU64 Z2, 128(DI)
	VMOVDQU64 Z3, 192(DI)
	VZEROUPPER
	MOVQ      DX, ret+40(FP)
	RET

#define SPREAD(value, to) \
	MOVQ         value, AX \
	VPBROADCASTQ AX, to

// func wideWholes(dst []float64, data []byte, spans []span)
TEXT ·wideWholes(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ spans_base+48(FP), BX
	MOVQ spans_len+56(FP), CX
	SPREAD($8, Z6)
	SPREAD(data_len+32(FP), Z7)
	VPSUBQ Z6, Z7, Z7 // the last start that can be read
	SPREAD($0xffffffff, Z8)
	SPREAD($0x3030303030303030, Z9)
	SPREAD($0x0909090909090909, Z10)
	SPREAD($0x010a010a010a010a, Z11)
	SPREAD($0x0001006400010064, Z12)
	SPREAD($10000, Z13)
	SPREAD($0x7ff8000000000001, Z14) // NaN

eight:
	VPANDQ     (BX), Z8, Z0       // starts
	VPSRLQ     $32, (BX), Z1
	VPSUBQ     Z1, Z0, Z1
	VPADDQ     Z6, Z1, Z1         // eight less each length
	VPCMPUQ    $1, Z6, Z1, K1     // which is below eight
	VPCMPQ     $2, Z7, Z0, K1, K1 // and the start no later than the last
	KMOVB      K1, K2
	VPXOR      X2, X2, X2
	VPGATHERQQ (SI)(Z0*1), K2, Z2
	VPXORQ     Z9, Z2, Z2
	VPSLLQ     $3, Z1, Z1
	VPSLLVQ    Z1, Z2, Z2         // the digits' values, with zeros before them
	VPSUBUSB   Z10, Z2, Z3
	VPTESTNMQ  Z3, Z3, K1, K1     // none is above nine
	VPMADDUBSW Z11, Z2, Z2        // numbers of two digits
	VPMADDWD   Z12, Z2, Z2        // of four
	VPMULUDQ   Z13, Z2, Z3
	VPSRLQ     $32, Z2, Z2
	VPADDQ     Z3, Z2, Z2
	VMOVDQA64  Z14, Z3
	VCVTQQ2PD  Z2, K1, Z3
	VMOVDQU64  Z3, (DI)
	ADDQ       $64, BX
	ADDQ       $64, DI
	SUBQ       $8, CX
	JNZ        eight
	VZEROUPPER
	RET
