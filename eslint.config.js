import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build*/', 'dist/'] },
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error' } },
  { files: ['tests/**', 'scripts/**'], languageOptions: { globals: globals.node } },
  // Browser tests pass functions to the page.
  { ignores: ['scripts/**'], languageOptions: { globals: globals.browser } },
];
