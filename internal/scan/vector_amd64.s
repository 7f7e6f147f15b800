//go:build !purego

#include "textflag.h"

// OUTSIDERS leaves in out one bit for each of the 32 bytes at offset(SI) that is
// not in the set. A byte above 127 shuffles to zero, so it is never a member.
#define OUTSIDERS(offset, out) \
	VMOVDQU   offset(SI), Y4 \
	VPSRLW    $4, Y4, Y5     \
	VPAND     Y2, Y5, Y5     \
	VPSHUFB   Y4, Y0, Y4     \
	VPSHUFB   Y5, Y1, Y5     \
	VPAND     Y4, Y5, Y4     \
	VPCMPEQB  Y3, Y4, Y4     \
	VPMOVMSKB Y4, out

// func vectorMasks(dst []uint64, data []byte, s *Set)
TEXT ·vectorMasks(SB), NOSPLIT, $0-56
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), CX
	MOVQ  data_base+24(FP), SI
	MOVQ  s+48(FP), AX
	TESTQ CX, CX
	JZ    done

	VBROADCASTI128 (AX), Y0
	MOVQ           $0x8040201008040201, AX
	VMOVQ          AX, X1
	VPBROADCASTQ   X1, Y1
	MOVQ           $0x0f, AX
	VMOVQ          AX, X2
	VPBROADCASTB   X2, Y2
	VPXOR          Y3, Y3, Y3

loop:
	OUTSIDERS(0, AX)
	OUTSIDERS(32, BX)
	SHLQ $32, BX
	ORQ  BX, AX
	NOTQ AX
	MOVQ AX, (DI)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER

done:
	RET

#define POSITION(offset) \
	TZCNTQ AX, BX \
	BLSRQ  AX, AX \
	ADDL   DX, BX \
	MOVL   BX, offset(R8)

#define FOUR_POSITIONS(offset) \
	POSITION(offset)     \
	POSITION((offset+4)) \
	POSITION((offset+8)) \
	POSITION((offset+12))

// func vectorPositions(dst []uint32, masks []uint64, base uint32) int
//
// It writes positions in groups whether or not there are that many, since a
// wasted store costs less than a branch that depends on the data.
TEXT ·vectorPositions(SB), NOSPLIT, $0-64
	MOVQ  dst_base+0(FP), DI
	MOVQ  masks_base+24(FP), SI
	MOVQ  masks_len+32(FP), CX
	MOVL  base+48(FP), DX
	TESTQ CX, CX
	JZ    done

word:
	MOVQ    (SI), AX
	MOVQ    DI, R8
	POPCNTQ AX, BX
	LEAQ    (DI)(BX*4), DI
	FOUR_POSITIONS(0)
	ADDQ    $16, R8
	CMPQ    R8, DI
	JAE     next

more:
	FOUR_POSITIONS(0)
	FOUR_POSITIONS(16)
	FOUR_POSITIONS(32)
	ADDQ $48, R8
	CMPQ R8, DI
	JB   more

next:
	ADDQ $8, SI
	ADDL $64, DX
	DECQ CX
	JNZ  word

done:
	SUBQ dst_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+56(FP)
	RET

// func vectorEqual(dst []uint64, data []byte, c byte)
TEXT ·vectorEqual(SB), NOSPLIT, $0-49
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), CX
	MOVQ  data_base+24(FP), SI
	TESTQ CX, CX
	JZ    done

	MOVBLZX      c+48(FP), AX
	VMOVQ        AX, X0
	VPBROADCASTB X0, Y0
	PCALIGN      $64

loop:
	VPCMPEQB  (SI), Y0, Y1
	VPCMPEQB  32(SI), Y0, Y2
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y2, BX
	MOVL      AX, (DI)
	MOVL      BX, 4(DI)
	ADDQ      $64, SI
	ADDQ      $8, DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER

done:
	RET

// func vectorSkip(dst, from []uint32, b Bitmap, n int)
//
// It loads from the byte that holds the starting bit, not from its word, so that
// one load usually has the answer and the inner branch is predictable.
TEXT ·vectorSkip(SB), NOSPLIT, $0-80
	MOVQ  dst_base+0(FP), DI
	MOVQ  from_base+24(FP), SI
	MOVQ  from_len+32(FP), R8
	MOVQ  b_base+48(FP), R9
	MOVQ  b_len+56(FP), R10
	MOVQ  n+72(FP), R11
	LEAQ  -8(R10*8), R10     // the offset of the word of zeros
	DECQ  R11
	MOVQ  $1, R12
	XORQ  R13, R13
	TESTQ R8, R8
	JZ    done

position:
	MOVL  (SI)(R13*4), CX
	MOVL  CX, BX
	SHRL  $3, BX          // the byte to load from
	ANDL  $7, CX
	MOVQ  R11, DX         // how many bits to pass over
	CMPQ  BX, R10
	JAE   missing
	SHRXQ CX, (R9)(BX*1), AX
	SHLXQ CX, AX, AX

count:
	POPCNTQ AX, CX
	CMPQ    CX, DX
	JBE     further
	SHLXQ   DX, R12, DX
	PDEPQ   AX, DX, AX
	TZCNTQ  AX, AX
	LEAL    1(AX)(BX*8), AX

store:
	MOVL AX, (DI)(R13*4)
	INCQ R13
	CMPQ R13, R8
	JB   position

done:
	RET

further:
	SUBQ CX, DX
	ADDQ $8, BX
	CMPQ BX, R10
	JAE  missing
	MOVQ (R9)(BX*1), AX
	JMP  count

missing:
	LEAL 64(R10*8), AX
	JMP  store

// func prefetch(items unsafe.Pointer, size uintptr, positions []uint32)
TEXT ·prefetch(SB), NOSPLIT, $0-40
	MOVQ  items+0(FP), DI
	MOVQ  size+8(FP), DX
	MOVQ  positions_base+16(FP), SI
	MOVQ  positions_len+24(FP), CX
	TESTQ CX, CX
	JZ    done

item:
	MOVL       (SI), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        item

done:
	RET

// func vectorTrimBlocks(data []byte, c byte) int
TEXT ·vectorTrimBlocks(SB), NOSPLIT, $0-40
	MOVQ         data_base+0(FP), SI
	MOVQ         data_len+8(FP), CX
	MOVBLZX      c+24(FP), AX
	VMOVQ        AX, X0
	VPBROADCASTB X0, Y0
	PCALIGN      $64

block:
	CMPQ      CX, $64
	JLT       done
	VPCMPEQB  -64(SI)(CX*1), Y0, Y1
	VPCMPEQB  -32(SI)(CX*1), Y0, Y2
	VPOR      Y1, Y2, Y3
	VPMOVMSKB Y3, AX
	SUBQ      $64, CX
	TESTL     AX, AX
	JZ        block

	VPMOVMSKB Y1, AX
	VPMOVMSKB Y2, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	BSRQ      AX, AX
	LEAQ      1(CX)(AX*1), CX

done:
	VZEROUPPER
	MOVQ CX, ret+32(FP)
	RET

DATA bitOfRow<>+0(SB)/8, $0x8040201008040201
DATA bitOfRow<>+8(SB)/8, $0x8040201008040201
GLOBL bitOfRow<>(SB), RODATA|NOPTR, $16

DATA lowNibbles<>+0(SB)/8, $0x0f0f0f0f0f0f0f0f
DATA lowNibbles<>+8(SB)/8, $0x0f0f0f0f0f0f0f0f
GLOBL lowNibbles<>(SB), RODATA|NOPTR, $16

// func skim(data []byte, s *Set) int
TEXT ·skim(SB), NOSPLIT, $0-40
	XORL    AX, AX
	MOVQ    data_len+8(FP), CX
	CMPB    ·hasVectors(SB), $0
	JEQ     done
	MOVQ    data_base+0(FP), SI
	MOVQ    data_cap+16(FP), DX
	SUBQ    $16, DX
	MOVQ    s+24(FP), BX
	VMOVDQU (BX), X0
	VMOVDQU bitOfRow<>(SB), X1
	VPXOR   X3, X3, X3

block:
	CMPQ      AX, DX
	JGT       done
	VMOVDQU   (SI)(AX*1), X4
	VPSRLW    $4, X4, X5
	VPAND     lowNibbles<>(SB), X5, X5
	VPSHUFB   X4, X0, X4
	VPSHUFB   X5, X1, X5
	VPAND     X4, X5, X4
	VPCMPEQB  X3, X4, X4
	VPMOVMSKB X4, BX
	TZCNTL    BX, DI
	JCC       found
	ADDQ      $16, AX
	CMPQ      AX, CX
	JLT       block
	XORL      DI, DI

found:
	ADDQ DI, AX

done:
	CMPQ    AX, CX
	CMOVQGT CX, AX
	MOVQ    AX, ret+32(FP)
	RET
