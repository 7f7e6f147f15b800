//go:build !purego

#include "textflag.h"

// Both kernels look up the classes of each byte. They then AND those with the classes of the next three bytes,
// each shifted down by one more bit, which leaves bit 0 or 4 where a needle starts. The last bytes of a
// vector have too few after them, so each step starts with them again.

// func vectorSkipToNeedle(data []byte, n *Needles) int
TEXT ·vectorSkipToNeedle(SB), NOSPLIT, $0-40
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX
	MOVQ n+24(FP), DX
	XORQ AX, AX
	SUBQ $32, CX
	JL   done

	VBROADCASTI128 (DX), Y0
	VBROADCASTI128 16(DX), Y1
	MOVQ           $0x0f, BX
	VMOVQ          BX, X2
	VPBROADCASTB   X2, Y2

loop:
	VMOVDQU    (SI)(AX*1), Y4
	VPSRLW     $4, Y4, Y5
	VPAND      Y2, Y4, Y4
	VPAND      Y2, Y5, Y5
	VPSHUFB    Y4, Y0, Y4
	VPSHUFB    Y5, Y1, Y5
	VPAND      Y5, Y4, Y4
	VPERM2I128 $0x81, Y4, Y4, Y5
	VPALIGNR   $1, Y4, Y5, Y5
	VPSRLW     $1, Y5, Y5
	VPAND      Y5, Y4, Y4
	VPERM2I128 $0x81, Y4, Y4, Y5
	VPALIGNR   $2, Y4, Y5, Y5
	VPSRLW     $2, Y5, Y5
	VPAND      Y5, Y4, Y4
	VPSLLW     $3, Y4, Y5
	VPSLLW     $7, Y4, Y4
	VPOR       Y5, Y4, Y4
	VPMOVMSKB  Y4, BX
	TESTL      BX, BX
	JNZ        found
	ADDQ       $29, AX
	CMPQ       AX, CX
	JLE        loop
	JMP        leave

found:
	TZCNTL BX, BX
	ADDQ   BX, AX

leave:
	VZEROUPPER

done:
	MOVQ AX, ret+32(FP)
	RET

// func wideSkipToNeedle(data []byte, n *Needles) int
TEXT ·wideSkipToNeedle(SB), NOSPLIT, $0-40
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX
	MOVQ n+24(FP), DX
	XORQ AX, AX
	SUBQ $66, CX
	JL   done

	VMOVDQU64    32(DX), Z0
	VMOVDQU64    96(DX), Z1
	VPSRLW       $2, Z0, Z8
	VPSRLW       $2, Z1, Z9
	MOVL         $0x11, BX
	VPBROADCASTB BX, Z2
	VPXORQ       Z3, Z3, Z3
	PCALIGN      $64

loop:
	VMOVDQU64 (SI)(AX*1), Z4
	VMOVDQU64 2(SI)(AX*1), Z5
	VPERMI2B  Z1, Z0, Z4
	VPERMI2B  Z9, Z8, Z5
	VPANDQ    Z5, Z4, Z4
	VALIGNQ   $1, Z4, Z3, Z5
	VPSHRDQ   $9, Z5, Z4, Z5
	VPANDQ    Z2, Z4, Z4
	VPTESTMB  Z5, Z4, K1
	KORTESTQ  K1, K1
	JNZ       found
	ADDQ      $63, AX
	CMPQ      AX, CX
	JLE       loop
	JMP       leave

found:
	KMOVQ  K1, BX
	TZCNTQ BX, BX
	ADDQ   BX, AX

leave:
	VZEROUPPER

done:
	MOVQ AX, ret+32(FP)
	RET
